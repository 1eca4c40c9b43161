from whaleview.cli import main

main()
