"""What the tests share: oracles, random keys and random programs."""
