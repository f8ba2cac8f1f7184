// Runs Beeline many times in one JVM. Each line of stdin is a run, as JSON, and each line of
// stdout is what that run printed and returned.

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.InputStreamReader;
import java.io.PrintStream;
import org.apache.hive.beeline.BeeLine;

public class Beelines {
  public static void main(String[] args) throws Exception {
    PrintStream answers = new PrintStream(System.out, true, "UTF-8");
    // The embedded server writes to the process's own streams, which a remote one would not.
    System.setOut(System.err);
    System.setProperty("jline.terminal", "jline.UnsupportedTerminal");
    ObjectMapper json = new ObjectMapper();
    BufferedReader runs = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
    for (String line; (line = runs.readLine()) != null; ) {
      JsonNode run = json.readTree(line);
      System.setIn(new ByteArrayInputStream(run.path("stdin").asText().getBytes("UTF-8")));
      System.setProperty("disable.quoting.for.sv", "" + !run.path("quoting").asBoolean());
      ByteArrayOutputStream out = new ByteArrayOutputStream();
      ByteArrayOutputStream err = new ByteArrayOutputStream();
      BeeLine beeline = new BeeLine();
      beeline.setOutputStream(new PrintStream(out, true, "UTF-8"));
      beeline.setErrorStream(new PrintStream(err, true, "UTF-8"));
      int status = 1;
      try {
        status = beeline.begin(json.treeToValue(run.get("arguments"), String[].class), null);
      } catch (RuntimeException uncaught) {
        err.write((uncaught + "\n").getBytes("UTF-8"));
      }
      beeline.close();
      answers.println(
          json.createObjectNode()
              .put("status", status & 255)
              .put("stdout", out.toString("UTF-8"))
              .put("stderr", err.toString("UTF-8")));
    }
    System.exit(0);
  }
}
