"""The pages that show runs: served by `view`, and written as one file by `report`."""
