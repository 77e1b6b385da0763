import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.InputStream;
import java.net.URI;
import java.util.*;
import java.util.concurrent.*;
import java.util.zip.CRC32;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.*;
import org.apache.hadoop.fs.permission.*;

/** Fills, changes and describes a tree through Hadoop's own client. Usage: Site fill|change|small|large|describe|hold URL [COUNT] */
public class Site {
  static FileSystem fs;
  static Path top;
  static final ExecutorService pool = Executors.newFixedThreadPool(16);
  static final List<Future<?>> jobs = new ArrayList<>();

  public static void main(String[] args) {
    try {
      fs = FileSystem.get(URI.create(args[1]), new Configuration());
      top = new Path(args[1]);
      int count = args.length > 2 ? Integer.parseInt(args[2]) : 0;
      switch (args[0]) {
        case "fill" -> fill(count);
        case "change" -> change();
        case "small" -> many(count, 4096);
        case "large" -> many(count, 256 << 20);
        case "describe" -> describe(fs.getFileStatus(top), ".");
        case "hold" -> hold();
        default -> throw new IllegalArgumentException(args[0]);
      }
      await();
      System.exit(0);
    } catch (Exception e) {
      e.printStackTrace();
      System.exit(1);
    }
  }

  static void await() throws Exception {
    for (Future<?> job : jobs) job.get();
  }

  static Path at(String name) {
    return new Path(top, name);
  }

  static void write(Path path, int size, int replication, long blockSize) throws Exception {
    Random random = new Random(path.hashCode() + size);
    byte[] bytes = new byte[Math.min(size, 1 << 20)];
    try (FSDataOutputStream out = fs.create(path, true, 65536, (short) replication, blockSize)) {
      for (int left = size; left > 0; left -= bytes.length) {
        random.nextBytes(bytes);
        out.write(bytes, 0, Math.min(left, bytes.length));
      }
    }
  }

  static void acl(Path path, String entries) throws Exception {
    fs.modifyAclEntries(path, AclEntry.parseAclSpec(entries, true));
  }

  static void many(int count, int size) {
    for (int i = 0; i < count; i++) {
      Path path = at("d" + i / 100 + "/f" + i);
      jobs.add(pool.submit(() -> { write(path, size, 3, 128 << 20); return null; }));
    }
  }

  static void fill(int count) throws Exception {
    fs.mkdirs(at("team"), new FsPermission((short) 01770));
    acl(at("team"), "group:dev:rwx,default:group:dev:r-x,default:user:bob:rwx");
    fs.mkdirs(at("empty"));
    acl(at("empty"), "default:user:bob:r-x");
    int[] sizes = {0, 1, 511, 512, 513, 4096, 20_000, 65_537};
    for (int n = 0; n < count; n++) {
      int i = n;
      // Over half are in one directory, with names that HDFS sorts in another way.
      Path path = at((i % 5 < 3 ? "wide" : i % 5 == 3 ? "team" : "d" + i % 40 + "/e") + "/" + (i % 7 == 0 ? "\u00e9t\u00e9 " : "f") + (i % 11 == 0 ? "\u65e5" : "") + i);
      jobs.add(pool.submit(() -> {
        write(path, i % 200 == 9 ? (3 << 20) + i : sizes[i % sizes.length], 1 + i % 3, 1 << 20);
        if (i % 2 == 0) fs.setOwner(path, "user" + i % 6, "group" + i % 4);
        if (i % 3 == 0) fs.setPermission(path, new FsPermission((short) (i % 2 == 0 ? 0640 : 0444)));
        if (i % 13 == 0) acl(path, "user:ann:rw-,group:ops:r--,mask::r--");
        if (i % 17 == 0) fs.setXAttr(path, "user.origin", ("job " + i).getBytes(UTF_8));
        if (i % 51 == 0) fs.setXAttr(path, "trusted.bytes", new byte[] {0, -1, 10});
        return null;
      }));
    }
    for (String name : List.of("log", "gone", "old/moved", "closed", "cut", "twins/a", "twins/b")) write(at(name), 100_000, 3, 1 << 20);
    for (String name : List.of("twins/a", "twins/b")) fs.setTimes(at(name), 1_500_000_000_000L, -1);
    fs.setOwner(at("team"), "ann", "dev");
    fs.setXAttr(at("team"), "user.note", "kept".getBytes(UTF_8));
  }

  static void change() throws Exception {
    try (FSDataOutputStream out = fs.append(at("log"))) {
      out.write(new byte[3000]);
    }
    write(at("new/file"), 70_000, 2, 1 << 20);
    fs.delete(at("gone"), false);
    fs.rename(at("old"), at("renamed"));
    fs.delete(at("twins/a"), false);
    fs.rename(at("twins/b"), at("twins/a"));
    fs.setOwner(at("closed"), "bob", "hr");
    acl(at("closed"), "user:ann:---");
    fs.removeXAttr(at("team"), "user.note");
    write(at("cut"), 10, 3, 1 << 20);
  }

  /** Keeps a file open, with bytes that the NameNode does not know of, until a line comes. */
  static void hold() throws Exception {
    try (FSDataOutputStream out = fs.create(top)) {
      for (String line : List.of("first\n", "second\n")) {
        out.write(line.getBytes(UTF_8));
        out.hflush();
      }
      System.out.println("flushed");
      System.in.read();
      out.write("last\n".getBytes(UTF_8));
    }
  }

  static void describe(FileStatus status, String name) throws Exception {
    Path path = status.getPath();
    jobs.add(pool.submit(() -> {
      CRC32 crc = new CRC32();
      if (status.isFile()) {
        try (InputStream in = fs.open(path)) {
          crc.update(in.readAllBytes());
        }
      }
      Map<String, String> attributes = new TreeMap<>();
      fs.getXAttrs(path).forEach((key, value) -> attributes.put(key, HexFormat.of().formatHex(value)));
      System.out.printf("%s %o %s:%s r=%d b=%d %d bytes crc=%x t=%d %s %s%n", name, status.getPermission().toShort(), status.getOwner(), status.getGroup(),
          status.getReplication(), status.getBlockSize(), status.getLen(), crc.getValue(), status.getModificationTime(), fs.getAclStatus(path).getEntries(), attributes);
      return null;
    }));
    if (status.isDirectory()) {
      for (FileStatus child : fs.listStatus(path)) describe(child, name + "/" + child.getPath().getName());
    }
  }
}
