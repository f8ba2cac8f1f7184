// Hive 4's command line, kept running as oracle/Oracle.java keeps Hive 3's.

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.StringReader;
import org.apache.hadoop.hive.cli.CliDriver;
import org.apache.hadoop.hive.cli.CliSessionState;
import org.apache.hadoop.hive.common.io.SessionStream;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStoreClient;
import org.apache.hadoop.hive.ql.metadata.HiveMaterializedViewsRegistry;
import org.apache.hadoop.hive.ql.session.SessionState;

public class Oracle4 {
  static final String END = "\u0004";

  public static void main(String[] args) throws Exception {
    SessionStream out = new SessionStream(System.out, true, "UTF-8");
    System.setOut(System.err);
    // HiveServer2 declares these, and the command line does not.
    HiveMetaStoreClient.setProcessorCapabilities(
        new String[] {
          "EXTREAD", "EXTWRITE", "HIVEBUCKET2", "HIVEFULLACIDREAD", "HIVEFULLACIDWRITE",
          "HIVEMANAGEDINSERTREAD", "HIVEMANAGEDINSERTWRITE", "HIVEMANAGESTATS", "HIVESQL", "HIVEMQT"
        });
    CliSessionState session = new CliSessionState(new HiveConf(SessionState.class));
    session.out = session.err = session.info = out;
    session.setIsSilent(true);
    SessionState.start(session);
    HiveMaterializedViewsRegistry.get().init();
    CliDriver cli = new CliDriver();
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
    StringBuilder script = new StringBuilder();
    for (String line; (line = in.readLine()) != null; ) {
      if (!line.equals(END)) {
        script.append(line).append('\n');
        continue;
      }
      int status = 0;
      try {
        cli.processReader(new BufferedReader(new StringReader(script.toString())));
      } catch (Throwable failure) {
        out.println("FAILED: " + failure);
        status = 1;
      }
      out.println(END + status);
      script.setLength(0);
    }
    System.exit(0);
  }
}
