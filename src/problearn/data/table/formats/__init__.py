"""Opening each kind of file as a sheet of cells."""
