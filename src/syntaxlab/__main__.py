from syntaxlab.cli import main

main()
