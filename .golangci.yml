version: "2"
run:
  build-tags: [slow, bench]
linters:
  default: standard
  enable: [errorlint, misspell, unconvert]
  settings:
    staticcheck:
      dot-import-whitelist: [belay/test/harness]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
