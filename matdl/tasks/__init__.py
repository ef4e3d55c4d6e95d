"""The one fold loop, the run folder, and one module a job."""
