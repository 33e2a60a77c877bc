package warden

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

const maxRefusals = 20

// socket returns a copy of one of the caller's sockets. Container runtimes
// often forbid that; then the call, once judged, is left to the kernel.
func (r *request) socket(fd uint64) (int, error) {
	if !r.copiesSockets {
		return 0, errLeave
	}
	process, err := r.keep(unix.PidfdOpen(r.status("Tgid", 10), 0))
	if err != nil {
		return 0, err
	}
	return r.keep(unix.PidfdGetfd(process, int(int32(fd)), 0))
}

// canCopySockets tells a filter's refusal from the kernel's own answer.
func canCopySockets() bool {
	_, err := unix.PidfdGetfd(-1, 0, 0)
	return errors.Is(err, unix.EBADF)
}

// listen notes the command's own servers, and keeps them off the network.
func (r *request) listen(a args) error {
	var stat unix.Stat_t
	if err := unix.Stat(r.descriptor(a[0]), &stat); err != nil {
		return unix.EBADF
	}
	r.sockets.Store(stat.Ino, true)
	fd, err := r.socket(a[0])
	if err != nil {
		return err
	}
	bound, _ := unix.Getsockname(fd)
	if local, ok := bound.(*unix.SockaddrUnix); ok {
		if name, abstract := strings.CutPrefix(local.Name, "@"); abstract {
			r.sockets.Store(abstractName(name), true)
		}
	} else if device, _ := unix.GetsockoptString(fd, unix.SOL_SOCKET, unix.SO_BINDTODEVICE); device != "lo" {
		if err := unix.BindToDevice(fd, "lo"); err != nil {
			return err
		}
	}
	return unix.Listen(fd, int(int32(a[1])))
}

func (r *request) connect(a args) error {
	size := int(int32(a[2]))
	if size < 2 || size > unix.SizeofSockaddrAny+16 {
		return unix.EINVAL
	}
	address, err := r.read(a[1], size)
	if err != nil || len(address) < size {
		return unix.EFAULT
	}
	switch family := binary.NativeEndian.Uint16(address); {
	case family == unix.AF_INET && size >= 8:
		err = r.mayReach(netip.AddrFrom4([4]byte(address[4:])), address)
	case family == unix.AF_INET6 && size >= 24:
		err = r.mayReach(netip.AddrFrom16([16]byte(address[8:])).Unmap(), address)
	case family == unix.AF_UNIX && size > 2:
		address, err = r.unixAddress(address)
	case family != unix.AF_UNSPEC && family != unix.AF_NETLINK:
		err = unix.EINVAL
	}
	if err != nil {
		return err
	}
	fd, err := r.socket(a[0])
	if err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_CONNECT, uintptr(fd), uintptr(unsafe.Pointer(&address[0])), uintptr(len(address))); errno != 0 {
		return errno
	}
	return nil
}

// mayReach allows, on loopback, the granted ports and the command's own.
func (r *request) mayReach(ip netip.Addr, address []byte) error {
	port := binary.BigEndian.Uint16(address[2:])
	if !ip.IsLoopback() && !ip.IsUnspecified() {
		r.refuse(netip.AddrPortFrom(ip, port).String())
		return unix.ENETUNREACH
	}
	// The rest of 127.0.0.0/8 can have other servers on the same port.
	if localhost := !ip.Is4() || ip.IsUnspecified() || ip.As4() == [4]byte{127, 0, 0, 1}; localhost && slices.Contains(r.Ports, int(port)) {
		return nil
	}
	listeners := Listeners(int(port))
	if len(listeners) == 0 {
		return unix.ECONNREFUSED
	}
	for _, inode := range listeners {
		if _, own := r.sockets.Load(inode); !own {
			r.refuse(netip.AddrPortFrom(ip, port).String())
			return unix.ECONNREFUSED
		}
	}
	return nil
}

// unixAddress allows the granted sockets and those that the command could have
// made, and returns an address that can lead to no other.
func (r *request) unixAddress(address []byte) ([]byte, error) {
	path, _, _ := strings.Cut(string(address[2:]), "\x00")
	if path == "" {
		if _, own := r.sockets.Load(abstractName(string(address[3:]))); !own && r.copiesSockets {
			return nil, unix.ECONNREFUSED
		}
		return address, nil
	}
	fd, where, err := r.resolve(r.spell(here, path), 0)
	if err != nil {
		return nil, err
	}
	if !r.writable(where) && r.View.Rule(where).Kind != Socket {
		return nil, unix.EACCES
	}
	return append(address[:2], fdPath(fd)...), nil
}

// abstractName drops the padding that some programs add to a socket's name.
func abstractName(name string) string { return strings.TrimRight(name, "\x00") }

func (b *broker) refuse(address string) {
	b.note(func(r *Report) {
		if len(r.Refused) < maxRefusals && !slices.Contains(r.Refused, address) {
			r.Refused = append(r.Refused, address)
		}
	})
}
