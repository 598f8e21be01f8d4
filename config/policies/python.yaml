# For Python through `lazaret serve`: the interpreter has started, and has imported pandas, before a run comes.
# Send `python3 FILE`, `python3 -c CODE` or `python3 -m MODULE` as ever, and data on stdin. Any other command starts cold.
# So does a program that could tell the difference: it gets a fresh interpreter, in the sandbox that is already there.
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
          import sys
          del sys.path[0]
          at_start = {name.partition(".")[0] for name in sys.modules}
          import atexit, contextlib, gc, importlib.machinery, io, linecache, os, re, runpy, traceback, warnings

          # What is imported ahead is frozen, or the exit would look at all of it again. But what is frozen keeps
          # objects of the program alive, and stdout too. So it thaws if one of those has work to do as it goes.
          @atexit.register
          def thaw():
              objects = gc.get_objects()
              kinds = {kind for kind in set(map(type, objects)) if hasattr(kind, "__del__")}
              for each in [sys.stdout, *(each for each in objects if type(each) in kinds)]:
                  with contextlib.suppress(Exception):
                      if isinstance(each, io.IOBase) and each.closed:
                          continue
                      if isinstance(each, io.IOBase):
                          each.flush()  # A module that the program never imported may hold on to it for good.
                  if each is not sys.stdout:
                      gc.unfreeze()

          for name in ["numpy", "pandas"]:  # What to import ahead, if it is installed.
              try:
                  importlib.import_module(name)
              except ImportError:
                  pass
          ahead = {name.partition(".")[0] for name in sys.modules} - at_start

          telling = re.compile(rb"""
              # It looks at the interpreter, at the frames below its own, or at how it ends.
                \b(modules|meta_path|orig_argv|cmdline|gc|tracemalloc|addaudithook|pdb)\b
              | \b(_getframe|f_back|inspect|(print|format|extract|walk)_stack|stack_info|stacklevel)\b
              | __del__ | recursionlimit | SIGINT | \braise\s+KeyboardInterrupt
              # It changes where modules are found, or may get new ones.
              | \bsys\s*\.\s*path | \bfrom\s+sys\s+import[^\n]*(path|\*|\() | \bimport\s+sys\s+as\b
              | \b(addsitedir|chdir|extractall|unpack_archive|subprocess|system|popen|pip)\b | \.py["']
              # It changes what a module reads as it is imported.
              | \b(environb?|putenv|load_dotenv|gevent|eventlet)\b
              # It may use a part of a package that it has not imported.
              | \bimport\s+([\w.]+\s*,\s*)*(concurrent|dateutil|email|http|importlib|urllib|xml)\b(?!\.)
              """, re.VERBOSE)

          def is_telling(path):
              folder, name = os.path.split(path)
              stem, _, suffix = name.partition(".")
              if stem == "__init__":
                  stem = os.path.basename(folder)
              if stem in ahead and suffix.endswith(("py", "pyc", "so")):  # It would take that module's place.
                  return True
              if suffix.endswith("py"):
                  with open(path, "rb") as source:
                      return telling.search(source.read())
              return name.endswith((".pyc", ".so"))  # These cannot be searched.

          def files_tell():
              return any(is_telling(os.path.join(folder, name)) for folder, _, names in os.walk(".") for name in names)

          # Returns what runs it. An error or a warning is left for a fresh interpreter to report.
          def prepare(first, *rest):
              main = {"__name__": "__main__", "__doc__": None, "__package__": None,
                      "__loader__": importlib.machinery.BuiltinImporter, "__spec__": None, "__annotations__": {},
                      "__builtins__": sys.modules["builtins"]}
              if first == "-m":  # Only one of the run's own: the text of another has not been searched.
                  base = rest[0].replace(".", "/")
                  if os.path.isfile(base + ".py") or os.path.isfile(base + "/__main__.py"):
                      return main, os.getcwd(), [first, *rest[1:]], None
              elif first == "-c":
                  if not telling.search(os.fsencode(rest[0])):
                      code = compile(rest[0], "<string>", "exec")
                      if hasattr(linecache, "_register_code"):  # From Python 3.13 on, tracebacks show these lines too.
                          linecache._register_code(code, rest[0], "<string>")
                      return main, "", [first, *rest[1:]], code
              elif first.endswith(".py") and not first.startswith("-"):
                  path = os.path.join(os.getcwd(), first)
                  if os.path.realpath(path).startswith(os.getcwd() + "/"):
                      main.update(__loader__=importlib.machinery.SourceFileLoader("__main__", path), __file__=path,
                                  __cached__=None)
                      with open(path, "rb") as source:
                          code = compile(source.read(), path, "exec")
                      return main, os.path.dirname(os.path.realpath(path)), [first, *rest], code

          gc.freeze()
          with open(3, "rb") as words:
              args = [os.fsdecode(word) for word in words.read().split(b"\0")[:-1]]
          try:
              with warnings.catch_warnings():
                  warnings.simplefilter("error")
                  plan = not files_tell() and prepare(*args)
          except Exception:
              plan = None
          if not plan:
              os.execvp("python3", ["python3", *args])

          members, folder, sys.argv, code = plan
          sys.path.insert(0, folder)
          main = sys.modules["__main__"] = type(sys)("__main__")
          vars(main).update(members)
          ours = 3 if code and sys.version_info < (3, 12) else 2  # Frames. Until then exec() counted as one.
          sys.setrecursionlimit(sys.getrecursionlimit() + ours)
          status = 0
          try:
              if code:
                  exec(code, vars(main))
              else:
                  runpy._run_module_as_main(args[1])
          except (SystemExit, KeyboardInterrupt):
              raise
          except BaseException as failure:
              failure.__traceback__ = failure.__traceback__.tb_next  # Without this function.
              sys.excepthook(type(failure), failure, failure.__traceback__)
              status = 1
          for name in members.keys() & {"__file__", "__cached__"}:  # As after any script.
              vars(main).pop(name, None)
          raise SystemExit(status)
      wait()
