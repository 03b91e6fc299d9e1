"""The thin layer over PyAV."""
