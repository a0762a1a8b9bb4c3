"""Telling a saved fit from a table."""

import os
from pathlib import Path

NETCDF_SUFFIXES = (".nc", ".nc4", ".netcdf", ".h5", ".hdf5")


def holds_fit(path: Path) -> bool:
    """Whether a file is a saved fit rather than a table."""
    return path.suffix.lower() in (".npy", ".zarr", *NETCDF_SUFFIXES) or is_zarr(path) or is_stan_csv(path)


def is_zarr(path: Path) -> bool:
    return any(os.path.isfile(path / name) for name in ("zarr.json", ".zgroup", ".zarray"))  # noqa: PTH113


def is_stan_csv(path: Path) -> bool:
    # Reading from a pipe would use it up.
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):  # noqa: PTH113
        return False
    with path.open("rb") as file:
        return file.read(20) == b"# stan_version_major"
