from problearn.cli import main

main()
