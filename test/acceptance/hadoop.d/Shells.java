import java.io.ByteArrayOutputStream;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FsShell;
import org.apache.hadoop.util.ToolRunner;

/**
 * Runs Hadoop's shell for one command after another, which saves starting Java hundreds of times. The pipe
 * DIR/in gives a process's ID and the arguments, each ended by a NUL. The command has that process's streams,
 * and its exit code goes to the pipe DIR/out.
 */
public class Shells {
  public static void main(String[] args) throws Exception {
    PrintStream log = System.err;
    while (true) {
      String[] words;
      try (FileInputStream requests = new FileInputStream(args[0] + "/in")) {
        ByteArrayOutputStream request = new ByteArrayOutputStream();
        for (int b; (b = requests.read()) >= 0; ) request.write(b);
        words = request.toString().split("\0", -1);
      }
      String streams = "/proc/" + words[0] + "/fd/";
      int code;
      try (FileInputStream in = new FileInputStream(args[0] + "/stdin");
          PrintStream out = new PrintStream(new FileOutputStream(streams + 1, true));
          PrintStream err = new PrintStream(new FileOutputStream(streams + 2, true))) {
        System.setIn(in);
        System.setOut(out);
        System.setErr(err);
        code = ToolRunner.run(new FsShell(new Configuration()), Arrays.copyOfRange(words, 1, words.length - 1));
        FileSystem.closeAll();
      } catch (Throwable e) {
        e.printStackTrace(log);
        code = 99;
      }
      Files.writeString(Path.of(args[0], "out"), (code & 0xff) + "\n");
    }
  }
}
