version: "2"
run:
  build-tags: [slow, bench]
linters:
  default: standard
  enable: [errorlint, misspell, unconvert]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
