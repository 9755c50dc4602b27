"""`python -m ringlet` is the `ringlet` command."""

from _ringlet_command import main

if __name__ == "__main__":
    main()
