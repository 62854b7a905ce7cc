"""The services and file formats that several agents share. They use only prao's public API."""
