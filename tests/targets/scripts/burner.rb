# burner.rb EXTENSION: spends its time in a method that is written in C.
require ARGV[0]

class Report
  def total
    Burner.burn(1_000_000) # CALLS
  end
end

puts "ready"
$stdout.flush
deadline = Time.now + 100
Report.new.total while Time.now < deadline
