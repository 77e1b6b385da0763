import java.io.ByteArrayOutputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Paths;
import java.util.Arrays;
import java.util.concurrent.Callable;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.*;
import org.apache.hadoop.fs.permission.FsAction;
import org.apache.hadoop.hdfs.web.WebHdfsFileSystem;
import org.apache.hadoop.security.AccessControlException;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.util.ToolRunner;

/** Uses the new directory at a URL through Hadoop's FsShell and FileSystem, in one JVM. It leaves "big" there as "kept". */
public class Files {
  public static void main(String[] args) throws Exception {
    String dir = args[0];
    byte[] big = java.nio.file.Files.readAllBytes(Paths.get("big"));

    shell("-mkdir", "-p", dir + "/sub");
    shell("-put", "big", dir + "/a");
    shell("-put", "-f", "big", dir + "/a");
    shell("-cp", "-p", dir + "/a", dir + "/kept");
    shell("-appendToFile", "big", dir + "/a");
    shell("-mv", dir + "/a", dir + "/sub");
    shell("-chmod", "640", dir + "/sub/a");
    shell("-setrep", "2", dir + "/sub/a");
    shell("-touch", "-t", "20200102:030405", dir + "/sub/a");
    expect(text("-ls", "-R", dir).matches("(?s).*-rw-r----- +2 ann +\\S+ +10000000 2020-01-02 03:04 \\S+/sub/a\n.*"), "-ls");
    expect(text("-count", dir).matches("(?s) +2 +2 +15000000 .*"), "-count");
    expect(Arrays.equals(shell("-tail", dir + "/sub/a"), Arrays.copyOfRange(big, big.length - 1024, big.length)), "-tail");
    expect(Arrays.equals(shell("-head", dir + "/sub/a"), Arrays.copyOf(big, 1024)), "-head");
    shell("-truncate", "-w", "" + big.length, dir + "/sub/a");
    expect(Arrays.equals(shell("-cat", dir + "/sub/a"), big), "-cat");
    expect(text("-checksum", dir + "/sub/a").split("\t")[2].equals(text("-checksum", dir + "/kept").split("\t")[2]), "-checksum");

    FileSystem fs = new Path(dir).getFileSystem(new Configuration());
    Path a = new Path(dir, "sub/a"), odd = new Path(dir + "/sub/\u00fc +%;&=?#");
    try (FSDataInputStream in = fs.open(a)) {
      for (int offset : new int[] {4_000_000, 17, big.length - 5000}) {
        byte[] got = new byte[5000];
        in.readFully(offset, got);
        expect(Arrays.equals(got, Arrays.copyOfRange(big, offset, offset + got.length)), "a read at " + offset);
      }
    }
    expect(fs.getFileBlockLocations(a, 0, big.length)[0].getHosts()[0].equals("127.0.0.1"), "block locations");
    expect(fs.getHomeDirectory().toUri().getPath().equals("/user/ann"), "the home directory");
    fs.access(a, FsAction.READ_WRITE);
    try (FSDataOutputStream out = fs.create(odd)) {
      out.write(1);
    }
    expect(fs.listStatus(odd.getParent())[1].getPath().getName().equals(odd.getName()), "an odd name");
    expect(fs.listStatusIterator(odd.getParent()).next().getLen() == big.length, "a batched listing");
    expect(!fs.rename(odd, a), "a rename onto a file");
    Path part = new Path(dir, "sub/part");
    expect(fs.rename(odd, part), "a rename");
    fs.concat(a, new Path[] {part});
    expect(fs.getFileStatus(a).getLen() == big.length + 1, "concat");
    refused(FileAlreadyExistsException.class, () -> fs.create(a, false));
    refused(FileNotFoundException.class, () -> fs.open(new Path(dir, "absent")).read());
    refused(AccessControlException.class, () -> {
      try (FSDataOutputStream out = fs.create(new Path("/not-mine"))) {
        out.write(big);
      }
      return null;
    });
    expect(fs.addDelegationTokens("yarn", UserGroupInformation.getCurrentUser().getCredentials()).length == 0, "gathering tokens");

    shell("-setfacl", "-m", "user:bob:r-x,default:group:dev:rwx", dir + "/sub");
    shell("-touchz", dir + "/sub/shared");
    expect(text("-getfacl", dir + "/sub/shared").endsWith("group:dev:rwx\t#effective:rw-\nmask::rw-\nother::r--\n\n"), "an inherited ACL");
    expect(text("-ls", "-d", dir + "/sub").startsWith("drwxr-xr-x+"), "the + of -ls");
    shell("-setfattr", "-n", "user.a", "-v", "0x00ff", dir + "/sub/shared");
    shell("-setfattr", "-n", "user.empty", dir + "/sub/shared");
    shell("-setfacl", "-x", "user:bob", dir + "/sub");
    shell("-setfacl", "-k", dir + "/sub");
    shell("-cp", "-ptopax", dir + "/sub/shared", dir + "/sub/copy");
    expect(text("-getfacl", dir + "/sub/copy").contains("group:dev:rwx"), "a copied ACL");
    expect(text("-getfattr", "-n", "user.a", "-e", "hex", dir + "/sub/copy").endsWith("user.a=0x00ff\n"), "a copied attribute");
    shell("-setfattr", "-x", "user.a", dir + "/sub/copy");
    expect(fs.listXAttrs(new Path(dir, "sub/copy")).equals(Arrays.asList("user.empty")), "the names of attributes");
    Path link = new Path(dir, "sub/link");
    fs.createSymlink(a, link, false);
    expect(fs.getLinkTarget(link).toString().equals(a.toUri().getPath()), "a link's target");
    expect(fs.getFileLinkStatus(link).isSymlink() && fs.getFileStatus(link).getLen() == big.length + 1, "a link's status");
    expect(text("-ls", dir + "/sub").contains("/sub/link"), "a listing with a link");

    shell("-rm", "-r", dir + "/sub");
    expect(fs.listStatus(new Path(dir)).length == 1, "-rm");
    shell("-createSnapshot", dir, "s");
    shell("-test", "-f", dir + "/.snapshot/s/kept");
    shell("-renameSnapshot", dir, "s", "t");
    shell("-touchz", dir + "/a", dir + "/b");
    FileContext.getFileContext(fs.getUri()).rename(new Path(dir, "a"), new Path(dir, "b"), Options.Rename.OVERWRITE);
    WebHdfsFileSystem web = (WebHdfsFileSystem) fs;
    expect(web.getSnapshotDiffReport(new Path(dir), "t", "").toString().endsWith("M\t.\n+\t./b\n"), "a snapshot's diff");
    expect(web.getSnapshotListing(new Path(dir))[0].getFullPath().toString().endsWith("/.snapshot/t"), "the snapshots");
    expect(web.getSnapshottableDirectoryList()[0].getFullPath().toString().equals(new Path(dir).toUri().getPath()), "the directories with snapshots");
    shell("-deleteSnapshot", dir, "t");
    expect(text("-count", "-u", dir).matches("(?s) +none +inf +none +inf .*"), "-count -u");
    expect(fs.getStatus().getRemaining() > 0 && fs.getStatus().getCapacity() < Long.MAX_VALUE, "the file system's status");
    try (FSDataOutputStream out = fs.create(new Path(dir, "c"), false)) {
      refused(IOException.class, () -> fs.create(new Path(dir, "c"), false));
    }
  }

  static byte[] shell(String... args) throws Exception {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    System.setOut(new PrintStream(out, true));
    expect(ToolRunner.run(new FsShell(new Configuration()), args) == 0, String.join(" ", args));
    return out.toByteArray();
  }

  static String text(String... args) throws Exception {
    return new String(shell(args));
  }

  static void refused(Class<? extends Exception> kind, Callable<?> call) throws Exception {
    try {
      call.call();
    } catch (Exception e) {
      if (kind.isInstance(e)) return;
      throw e;
    }
    expect(false, "a call that should end in " + kind.getSimpleName());
  }

  static void expect(boolean holds, String what) {
    if (!holds) throw new AssertionError(what + " went wrong");
  }
}
