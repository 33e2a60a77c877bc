package warden

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Listeners returns the inodes of the sockets that listen on a TCP port.
func Listeners(port int) (inodes []uint64) {
	for _, family := range []byte{unix.AF_INET, unix.AF_INET6} {
		found, err := askListeners(family, port)
		if err != nil {
			return listenersInProc(port) // not every kernel has sock_diag
		}
		inodes = append(inodes, found...)
	}
	return inodes
}

// askListeners uses sock_diag(7).
func askListeners(family byte, port int) (inodes []uint64, err error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	request := struct {
		unix.NlMsghdr
		Family, Protocol byte // from here on, struct inet_diag_req_v2
		_                [2]byte
		States           uint32
		_                [48]byte
	}{Family: family, Protocol: unix.IPPROTO_TCP, States: 1 << unix.BPF_TCP_LISTEN}
	request.NlMsghdr = unix.NlMsghdr{Len: uint32(binary.Size(request)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST | unix.NLM_F_DUMP}
	encoded, _ := binary.Append(nil, binary.NativeEndian, request) // its size is fixed
	if _, err := unix.Write(fd, encoded); err != nil {
		return nil, err
	}
	const portAt, inodeAt = 4, 68 // in struct inet_diag_msg
	for buf := make([]byte, 32<<10); ; {
		n, err := unix.Read(fd, buf)
		if err != nil {
			return nil, err
		}
		messages, err := syscall.ParseNetlinkMessage(buf[:n])
		if err != nil {
			return nil, err
		}
		for _, m := range messages {
			switch {
			case m.Header.Type == unix.NLMSG_DONE && binary.NativeEndian.Uint32(m.Data) == 0:
				return inodes, nil
			case m.Header.Type != unix.SOCK_DIAG_BY_FAMILY:
				return nil, unix.EOPNOTSUPP
			case int(binary.BigEndian.Uint16(m.Data[portAt:])) == port:
				inodes = append(inodes, uint64(binary.NativeEndian.Uint32(m.Data[inodeAt:])))
			}
		}
	}
}

// listenersInProc is slow, because the kernel walks its whole table of connections.
func listenersInProc(port int) (inodes []uint64) {
	const listening = "0A"
	suffix := fmt.Sprintf(":%04X", port)
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		f, err := os.Open(table)
		if err != nil {
			continue
		}
		lines := bufio.NewScanner(f)
		for lines.Scan(); lines.Scan(); {
			fields := strings.Fields(lines.Text())
			if len(fields) < 10 || fields[3] != listening {
				break // listeners come first
			}
			if strings.HasSuffix(fields[1], suffix) {
				inode, _ := strconv.ParseUint(fields[9], 10, 64)
				inodes = append(inodes, inode)
			}
		}
		_ = f.Close()
	}
	return inodes
}
