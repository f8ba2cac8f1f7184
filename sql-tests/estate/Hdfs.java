// A NameNode and one DataNode on 127.0.0.1. Arguments: the NameNode's port, and a folder for the
// data. It runs until stdin closes.

import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;

public class Hdfs {
  public static void main(String[] args) throws Exception {
    Configuration conf = new HdfsConfiguration();
    conf.set(MiniDFSCluster.HDFS_MINIDFS_BASEDIR, args[1]);
    // Small files then have several blocks.
    conf.set("dfs.blocksize", "1m");
    new MiniDFSCluster.Builder(conf)
        .nameNodePort(Integer.parseInt(args[0]))
        .build()
        .waitActive();
    System.out.println("HDFS is ready");
    System.in.read();
    Runtime.getRuntime().halt(0);
  }
}
