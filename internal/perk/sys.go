package perk

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"
)

func stat(_ context.Context, c *Call) error {
	c.Report["os"], c.Report["arch"], c.Report["cpus"] = runtime.GOOS, runtime.GOARCH, runtime.NumCPU()
	read := func(file, after string, into ...any) bool {
		data, _ := os.ReadFile("/proc/" + file) // what a system lacks is left out
		_, rest, _ := strings.Cut(string(data), after)
		_, err := fmt.Sscan(rest, into...)
		return err == nil
	}
	var load [3]float64
	if read("loadavg", "", &load[0], &load[1], &load[2]) {
		c.Report["load"] = load
	}
	var total, available int64
	if read("meminfo", "MemTotal:", &total) && read("meminfo", "MemAvailable:", &available) {
		c.Report["memory_total_bytes"], c.Report["memory_available_bytes"] = total<<10, available<<10
	}
	var uptime float64
	if read("uptime", "", &uptime) {
		c.Report["uptime_seconds"] = int64(uptime)
	}
	return c.Save(nil)
}
