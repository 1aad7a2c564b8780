"""Package layout; the metadata is in pyproject.toml."""

from setuptools import find_packages, setup

setup(
    packages=[*find_packages(include=["gpufx", "gpufx.*"]), "gpufx.kernels"],
    package_dir={"gpufx.kernels": "kernels"},
    package_data={"gpufx": ["py.typed", "*.pyi"], "gpufx.kernels": ["*.cu", "*.cuh"]},
)
