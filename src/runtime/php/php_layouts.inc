/* Written by contrib/layouts/layouts.py; `make layouts` writes it again. */
{ .minor=0, .current_frame=488, .function_file=144, .flag_from_c=131072, },
{ .minor=1, .current_frame=488, .function_file=144, .flag_from_c=131072, },
{ .minor=2, .current_frame=488, .function_file=152, .flag_from_c=131072, },
{ .minor=4, .current_frame=488, .function_file=168, .flag_from_c=131072, },
{ .minor=5, .current_frame=512, .function_file=168, .flag_from_c=131072, },
