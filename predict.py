from matdl.cli.predict import main

if __name__ == "__main__":
    main()
