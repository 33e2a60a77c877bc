// Package source knows just enough of each language to compare two versions of
// a file: what the file is for, its tokens, and the tests that it declares.
package source

import (
	"path"
	"slices"
	"strings"
)

// Language is a family of source files.
type Language string

// The languages. A file that is not code has none.
const (
	Go         Language = "go"
	Python     Language = "python"
	JavaScript Language = "javascript" // and TypeScript
	Rust       Language = "rust"
	Java       Language = "java"   // and Kotlin
	Script     Language = "script" // the rest of those whose comments start with #
	Braces     Language = "braces" // the rest of those whose comments start with //
)

// LanguageOf goes by the file's name.
func LanguageOf(file string) Language {
	switch path.Ext(file) {
	case ".go":
		return Go
	case ".py":
		return Python
	case ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx":
		return JavaScript
	case ".rs":
		return Rust
	case ".java", ".kt":
		return Java
	case ".sh", ".bash", ".bats", ".rb", ".pl", ".pm", ".t", ".ex", ".exs":
		return Script
	case ".c", ".h", ".cc", ".cpp", ".hpp", ".cs", ".php", ".swift", ".scala", ".dart", ".zig":
		return Braces
	}
	return ""
}

// Kind is what a file is for.
type Kind int

// The kinds.
const (
	Product Kind = iota // code, and whatever else it may read
	Tests               // tests and their helpers
	Data                // fixtures, snapshots and golden files
	Harness             // what configures the test runner, or could stand in for it
	Prose
)

// KindOf goes by the conventions of each language.
func KindOf(file string) Kind {
	name, ext, language := path.Base(file), path.Ext(file), LanguageOf(file)
	stem := strings.TrimSuffix(name, ext)
	inTests := Under(file, "test", "tests", "__tests__", "e2e") || ext == ".t" || language != Python && Under(file, "spec")
	switch {
	case Under(file, "testdata", "__snapshots__", "__fixtures__"), slices.Contains([]string{".snap", ".golden", ".snapshot", ".ambr"}, ext):
		return Data
	case language == Go:
		if strings.HasSuffix(stem, "_test") {
			return Tests
		}
		return Product
	case harness(file, name, stem):
		return Harness
	case language != "" && (inTests || testName(language, stem)):
		return Tests
	case slices.Contains([]string{"package.json", "go.mod", "Cargo.toml", "pom.xml", "pyproject.toml"}, name):
		return Product
	case inTests, language == "" && Under(file, "fixtures", "golden", "snapshots"):
		return Data
	case slices.Contains([]string{".md", ".rst", ".adoc"}, ext), language == "" && strings.HasPrefix(file, "docs/"), stem == "LICENSE":
		return Prose
	}
	return Product
}

func testName(language Language, stem string) bool {
	switch language {
	case JavaScript:
		return stem == "test" || strings.HasPrefix(stem, "test-") || hasSuffix(stem, ".test", ".spec", "_test", "-test")
	case Java:
		return false // Maven's layout decides
	}
	return stem == "test" || stem == "tests" || strings.HasPrefix(stem, "test_") || hasSuffix(stem, "_test", "_tests") || language == Script && hasSuffix(stem, "_spec")
}

func harness(file, name, stem string) bool {
	return slices.Contains([]string{
		"conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", "sitecustomize.py", "usercustomize.py", "pytest.py", "unittest.py",
		".npmrc", "junit-platform.properties",
		"go", "node", "npm", "npx", "python", "python3", "pytest", "jest", "vitest", "cargo", "mvn", "make", "sh",
	}, name) || slices.Contains([]string{
		"jest.config", "jest.setup", "jest-setup", "vitest.config", "vitest.setup", "vitest.workspace", "setupTests", "test-setup", ".mocharc",
	}, stem) || path.Ext(name) == ".pth" || Under(file, "node_modules", "__mocks__", ".cargo", ".mvn")
}

// Under reports whether a folder on the way to file has one of the names.
func Under(file string, names ...string) bool {
	for {
		folder, rest, more := strings.Cut(file, "/")
		if !more {
			return false
		}
		if file = rest; slices.Contains(names, folder) {
			return true
		}
	}
}

func hasSuffix(s string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(s, suffix) })
}
