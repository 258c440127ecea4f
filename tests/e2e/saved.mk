TEST_PACKAGES += tmux ncurses-base locales binutils
