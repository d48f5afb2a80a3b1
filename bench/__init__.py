"""Side-by-side runs against peers. Run them from the checkout, as `python -m bench.cpu`."""
