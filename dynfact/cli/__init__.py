"""The `dynfact` command. Each module adds one subcommand, and loads torch only when it runs."""
