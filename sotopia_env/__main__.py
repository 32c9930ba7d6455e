from sotopia_env.cli import main

main()
