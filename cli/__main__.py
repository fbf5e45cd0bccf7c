from forge.cli.main import main

raise SystemExit(main())
