from snellen_platform.commands import main

main()
