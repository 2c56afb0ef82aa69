package proc

import (
	"bufio"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// Survey lists the box's processes. The list, or their ports, may be
// incomplete unless complete is true.
func (b *Box) Survey() (family []Process, complete bool) {
	listeners := map[string]int{}
	complete = readListeners("/proc/net/tcp", listeners)
	readListeners("/proc/net/tcp6", listeners)
	keeper := b.keeper.Process.Pid
	for _, p := range withDescendants(func(p process) bool { return p.parent == keeper }) {
		member := Process{ID: p.pid, Parent: p.parent, Name: p.name, CPU: p.cpu, Working: p.working, Command: p.parent == keeper && p.session == p.pid}
		folder := fmt.Sprintf("/proc/%d/fd/", p.pid)
		descriptors, err := os.ReadDir(folder)
		complete = complete && !os.IsPermission(err)
		for _, descriptor := range descriptors {
			target, err := os.Readlink(folder + descriptor.Name())
			complete = complete && !os.IsPermission(err)
			if port, ok := listeners[target]; ok {
				member.Ports = append(member.Ports, port)
			}
		}
		family = append(family, member)
	}
	return family, complete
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
	lines.Scan() // The heading.
	for lines.Scan() {
		fields := strings.Fields(lines.Text())
		if len(fields) <= inode || fields[state] != listening {
			break // Listeners come first, and connections can be many.
		}
		_, hex, _ := strings.Cut(fields[address], ":")
		port, _ := strconv.ParseUint(hex, 16, 16)
		listeners["socket:["+fields[inode]+"]"] = int(port)
	}
	return lines.Err() == nil
}
