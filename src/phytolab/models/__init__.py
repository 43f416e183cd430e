"""The networks, as plain torch modules, and the file that stores one."""
