memoryMb: 64
