import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hive.service.cli.CLIService;
import org.apache.hive.service.cli.thrift.ThriftBinaryCLIService;

/** HiveServer2's services alone, since its own start needs Tez. */
public class Server {
  public static void main(String[] arguments) throws Exception {
    HiveConf conf = new HiveConf();
    CLIService sessions = new CLIService(null);
    ThriftBinaryCLIService thrift = new ThriftBinaryCLIService(sessions, null);
    sessions.init(conf);
    thrift.init(conf);
    sessions.start();
    thrift.start();
    Thread.currentThread().join();
  }
}
