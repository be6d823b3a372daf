"""The ways to gather and scatter without a kernel of ours."""
