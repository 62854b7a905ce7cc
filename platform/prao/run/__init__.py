"""What a run is: its signal, calls, escalations and trace. Records and pure rules, with no I/O."""
