// Runs a Metastore's main class, whose name is the first argument. For each line on stdin, which is
// `TOKEN KIND DATABASE TABLE [PARTITION]`, it has Hive's own compactor and cleaner run once. They need the
// Metastore's database, which is in this process. The same source serves Hive 3 and 4.

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PipedInputStream;
import java.io.PipedOutputStream;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.MetaStoreThread;
import org.apache.hadoop.hive.metastore.api.CompactionRequest;
import org.apache.hadoop.hive.metastore.api.CompactionType;
import org.apache.hadoop.hive.metastore.txn.TxnUtils;
import org.apache.hadoop.hive.ql.txn.compactor.Cleaner;
import org.apache.hadoop.hive.ql.txn.compactor.Worker;

public class Compacting {
  public static void main(String[] args) throws Exception {
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
    System.setIn(new PipedInputStream(new PipedOutputStream()));
    new Thread(() -> obey(in)).start();
    Object rest = Arrays.copyOfRange(args, 1, args.length);
    Class.forName(args[0]).getMethod("main", String[].class).invoke(null, rest);
  }

  static void obey(BufferedReader in) {
    try {
      for (String line; (line = in.readLine()) != null; ) {
        String[] words = line.split(" ");
        CompactionRequest request =
            new CompactionRequest(words[2], words[3], CompactionType.valueOf(words[1]));
        request.setPartitionname(words.length > 4 ? words[4] : null);
        TxnUtils.getTxnStore(new HiveConf()).compact(request);
        runOnce(new Worker());
        runOnce(new Cleaner());
        System.out.println("compacted " + line);
      }
    } catch (Exception failure) {
      failure.printStackTrace();
    }
    Runtime.getRuntime().halt(0);
  }

  static <T extends Thread & MetaStoreThread> void runOnce(T thread) throws Exception {
    thread.setConf(new HiveConf());
    for (Method method : MetaStoreThread.class.getMethods()) {
      if (method.getName().equals("init")) {
        Object[] stopAtOnce = new Object[method.getParameterCount()];
        Arrays.setAll(stopAtOnce, at -> new AtomicBoolean(true));
        method.invoke(thread, stopAtOnce);
      }
    }
    thread.run();
  }
}
