"""`python -m phytolab`."""

from phytolab.cli import main

if __name__ == "__main__":
    main()
