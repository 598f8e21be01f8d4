# For Python through `lazaret serve`: the interpreter has started, and has imported pandas, before a run comes.
# Send `python3 FILE`, `python3 -c CODE` or `python3 -m MODULE` as ever, and data on stdin. Any other command starts cold.
version: 1

env:
  OPENBLAS_NUM_THREADS: 1  # Or numpy starts a thread for each of the machine's CPUs.

pool:
  size: 4
  # Runs that start with these words get the waiting program, which reads the rest of them from fd 3.
  stands_for: [python3]
  command:
    - python3
    - -c
    - |
      def wait():
          import gc, importlib, os, runpy, sys, traceback, types
          del sys.path[0]
          for name in ["numpy", "pandas"]:  # What to import ahead, if it is installed.
              try:
                  importlib.import_module(name)
              except ImportError:
                  pass
          gc.freeze()  # Or the exit would look at all of that again.
          with open(3, "rb") as words:
              args = [os.fsdecode(word) for word in words.read().split(b"\0")[:-1]]
          first = args[0] if args else ""
          if not (first in ("-c", "-m") and args[1:] or first.endswith(".py") and os.path.isfile(first)):
              os.execv(sys.executable, ["python3", *args])
          main = sys.modules["__main__"] = types.ModuleType("__main__")
          main.__annotations__ = {}
          sys.path.insert(0, {"-c": "", "-m": os.getcwd()}.get(first, os.path.dirname(os.path.realpath(first))))
          sys.argv = [first, *args[2:]] if first in ("-c", "-m") else args
          try:
              if first == "-m":
                  runpy._run_module_as_main(args[1])
              elif first == "-c":
                  exec(compile(args[1], "<string>", "exec"), vars(main))
              else:
                  main.__file__ = os.path.abspath(first)
                  with open(first, "rb") as source:
                      exec(compile(source.read(), main.__file__, "exec"), vars(main))
          except Exception as failure:
              failure.__traceback__ = failure.__traceback__.tb_next  # Without this function.
              sys.excepthook(type(failure), failure, failure.__traceback__)
              sys.exit(1)
      wait()
