//go:build !unix

package check

import "syscall"

// changeMark cannot be had here, so no file of a cache is kept.
func changeMark(string) string { return "" }

func ownSession() *syscall.SysProcAttr { return nil }
