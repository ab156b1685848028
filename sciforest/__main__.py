"""`python -m sciforest` is the `sciforest` command."""

from sciforest.cli import main

if __name__ == "__main__":
    main(prog_name="sciforest")
