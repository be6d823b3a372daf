"""`lib.stride_tricks`."""

ROWS = ["lib.stride_tricks.sliding_window_view(x, 2, axis=0)", "lib.stride_tricks.sliding_window_view(x, (3, 2))"]
