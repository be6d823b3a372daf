"""The routes of an indexed access. `dispatch` chooses among them."""
