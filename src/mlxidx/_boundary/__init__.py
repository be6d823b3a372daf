"""The way into and out of every public function."""
