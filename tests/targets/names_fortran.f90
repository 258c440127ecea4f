! A program, an external subroutine and a module's, whose symbols are MAIN__, mid_ and
! __physics_MOD_leaf. Runs for half a second.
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
  integer(8) :: started, now, rate
  call system_clock(started, rate)
  now = started
  do while (now - started < rate / 2)
    call mid() ! CALLS_MID
    call system_clock(now)
  end do
end program
