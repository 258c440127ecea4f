! A program, an external subroutine and a module's, whose symbols are MAIN__, mid_ and
! __physics_MOD_leaf. Runs for a moment.
module physics
contains
  subroutine leaf()
    integer, volatile :: i, sink
    do i = 1, 1000000; sink = i; end do ! SPINS
  end subroutine
end module

subroutine mid()
  use physics
  call leaf() ! CALLS_LEAF
end subroutine

program simulate
  real :: seconds = 0
  do while (seconds < 0.3)
    call mid() ! CALLS_MID
    call cpu_time(seconds)
  end do
end program
