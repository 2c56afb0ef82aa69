package proc

import (
	"bufio"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// Listening returns the TCP ports on which the box's processes listen, in
// order. The list may be incomplete unless known is true.
func (b *Box) Listening() (ports []int, known bool) {
	listeners := map[string]int{}
	known = readListeners("/proc/net/tcp", listeners)
	readListeners("/proc/net/tcp6", listeners)
	keeper := b.keeper.Process.Pid
	for _, pid := range withDescendants(func(p process) bool { return p.parent == keeper }) {
		folder := fmt.Sprintf("/proc/%d/fd/", pid)
		descriptors, err := os.ReadDir(folder)
		known = known && !os.IsPermission(err)
		for _, descriptor := range descriptors {
			target, err := os.Readlink(folder + descriptor.Name())
			known = known && !os.IsPermission(err)
			if port, ok := listeners[target]; ok {
				ports = append(ports, port)
			}
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports), known
}

// readListeners adds ports by the name that their socket has in /proc/PID/fd.
func readListeners(table string, listeners map[string]int) bool {
	file, err := os.Open(table)
	if err != nil {
		return false
	}
	defer file.Close() //nolint:errcheck // It was only read.
	const address, state, inode, listening = 1, 3, 9, "0A"
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		fields := strings.Fields(lines.Text())
		if len(fields) > inode && fields[state] == listening {
			_, hex, _ := strings.Cut(fields[address], ":")
			port, _ := strconv.ParseUint(hex, 16, 16)
			listeners["socket:["+fields[inode]+"]"] = int(port)
		}
	}
	return lines.Err() == nil
}
