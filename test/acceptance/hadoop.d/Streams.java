import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.TreeSet;
import java.util.zip.CRC32C;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.*;
import org.apache.hadoop.hdfs.DistributedFileSystem;

/**
 * What Hadoop's shell does not reach.
 *
 * <pre>
 * calls DIR HOST...    leases, renames, locations, checksums, snapshots and quotas
 * faults FILE COMMAND  writes and reads FILE, and runs COMMAND in the middle
 * log FILE             flushes records from several threads for ever, and prints each once hflush has returned
 * </pre>
 */
public class Streams {
  static DistributedFileSystem fs;

  public static void main(String[] args) throws Exception {
    fs = (DistributedFileSystem) FileSystem.get(new Configuration());
    Path path = new Path(args[1]);
    switch (args[0]) {
      case "calls" -> calls(path, Arrays.copyOfRange(args, 2, args.length));
      case "faults" -> faults(path, args[2]);
      case "log" -> log(path);
      default -> throw new IllegalArgumentException(args[0]);
    }
  }

  interface Call {
    void run() throws Exception;
  }

  static void require(boolean holds, String what) {
    if (!holds) throw new AssertionError(what);
  }

  static void refused(String words, Call call) {
    try {
      call.run();
    } catch (Exception e) {
      require(e.toString().contains(words), "want " + words + ", got " + e);
      return;
    }
    throw new AssertionError("want " + words + ", but it worked");
  }

  static byte[] random(int size) {
    byte[] data = new byte[size];
    new Random(size).nextBytes(data);
    return data;
  }

  static byte[] read(Path path) throws IOException {
    try (FSDataInputStream in = fs.open(path)) {
      return in.readAllBytes();
    }
  }

  static void calls(Path dir, String[] hosts) throws Exception {
    byte[] data = random(5_000_000);
    Path file = new Path(dir, "file"), wal = new Path(dir, "wal");
    try (FSDataOutputStream out = fs.create(file, false, 4096, (short) 3, 2 << 20)) {
      for (int at = 0; at < data.length; at += 1_000_000) {
        out.write(data, at, 1_000_000);
        out.hflush();
        require(Arrays.equals(read(file), Arrays.copyOf(data, at + 1_000_000)), "a new reader sees what was flushed");
        out.hsync();
      }
    }
    try (FSDataInputStream in = fs.open(file)) {
      Random random = new Random(1);
      for (int i = 0; i < 100; i++) {
        int at = random.nextInt(data.length);
        byte[] part = new byte[Math.min(data.length - at, 1 << random.nextInt(23))];
        if (i % 2 == 0) {
          in.readFully(at, part);
        } else {
          in.seek(at);
          in.readFully(part);
        }
        require(Arrays.equals(part, Arrays.copyOfRange(data, at, at + part.length)), "the bytes at " + at);
      }
    }
    for (int length : new int[] {data.length, 3_000_001}) {
      CRC32C crc = new CRC32C();
      crc.update(data, 0, length);
      String got = fs.getFileChecksum(file, length).toString();
      require(got.equals(String.format("COMPOSITE-CRC32C:0x%08x", crc.getValue())), got);
    }
    for (BlockLocation block : fs.listLocatedStatus(dir).next().getBlockLocations()) {
      require(new TreeSet<>(List.of(block.getHosts())).equals(new TreeSet<>(List.of(hosts))), "the hosts of " + block);
      require(block.getTopologyPaths()[0].startsWith("/rack"), "the racks of " + block);
    }

    fs.createSnapshot(dir, "before");
    FSDataOutputStream first = fs.create(wal);
    first.writeBytes("flushed ");
    first.hflush();
    DistributedFileSystem other = (DistributedFileSystem) FileSystem.newInstance(fs.getConf());
    refused("AlreadyBeingCreatedException", () -> other.append(wal));
    refused("FileAlreadyExistsException", () -> other.create(file, false));
    require(!other.isFileClosed(wal) && other.recoverLease(wal) && other.isFileClosed(wal), "the lease is recovered");
    try (FSDataOutputStream second = other.append(wal)) {
      second.writeBytes("appended");
    }
    refused("LeaseExpiredException", () -> { first.writeBytes("late"); first.close(); });
    require(new String(read(wal), StandardCharsets.UTF_8).equals("flushed appended"), "the first writer is fenced off");
    require(fs.getSnapshotDiffReport(dir, "before", "").toString().contains("+\t./wal"), "the diff has the new file");
    require(fs.getSnapshottableDirListing()[0].getFullPath().equals(dir), "the directory has snapshots");
    fs.deleteSnapshot(dir, "before");

    FileContext context = FileContext.getFileContext(fs.getConf());
    refused("FileAlreadyExistsException", () -> context.rename(wal, file));
    require(!fs.rename(wal, file) && !fs.isInSafeMode(), "a plain rename answers false");
    context.rename(wal, file, Options.Rename.OVERWRITE);

    Path many = new Path(dir, "many");
    for (int i = 0; i < 1001; i++) fs.mkdirs(new Path(many, "d" + i));
    require(fs.listStatus(many).length == 1001, "a listing goes on after its first page");
    fs.setQuota(many, Long.MAX_VALUE, 1000);
    refused("DiskSpace quota", () -> {
      try (FSDataOutputStream out = fs.create(new Path(many, "over"))) {
        out.write(data);
      }
    });
  }

  static void faults(Path file, String command) throws Exception {
    byte[] data = random(40_000_000);
    int half = data.length / 2;
    try (FSDataOutputStream out = fs.create(file)) {
      out.write(data, 0, half);
      out.hflush();
      try (FSDataInputStream in = fs.open(file)) {
        in.read();
        out.write(data, half, 1000);
        require(new ProcessBuilder("bash", "-c", command).inheritIO().start().waitFor() == 0, command);
        require(Arrays.equals(in.readAllBytes(), Arrays.copyOfRange(data, 1, half)), "a reader rides through");
      }
      out.write(data, half + 1000, half - 1000);
    }
    require(Arrays.equals(read(file), data), "a writer rides through");
  }

  static void log(Path file) throws Exception {
    FSDataOutputStream out = fs.create(file, false, 4096, (short) 3, 1 << 20);
    for (int t = 0; t < 4; t++) {
      String thread = "thread" + t;
      new Thread(() -> {
        try {
          for (int i = 0; ; i++) {
            String record = thread + " " + i + " " + "x".repeat(i * 997 % 9000);
            synchronized (out) {
              out.write((record + "\n").getBytes(StandardCharsets.UTF_8));
            }
            out.hflush();
            System.out.println(record + " flushed");
          }
        } catch (IOException e) {
          System.err.println(e);
        }
      }).start();
    }
  }
}
