title: System
summary: See how busy the machine is.
perks:
  - id: stat
    summary: Report processors, load, memory and uptime.
    limits: Load, memory and uptime are reported on Linux only.
    outputs: [stat.json]
    test:
      expect: {contains: {stat.json: [cpus, arch]}, json: {stat.json: {status: ok}}}
