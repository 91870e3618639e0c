version: "2"
linters:
  default: standard
  enable: [bodyclose, errorlint, misspell, modernize, nilerr, unconvert]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
