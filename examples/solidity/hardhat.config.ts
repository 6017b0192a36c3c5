import "@fhevm/hardhat-plugin";
import "@nomicfoundation/hardhat-chai-matchers";
import "@nomicfoundation/hardhat-ethers";
import { TASK_COMPILE_SOLIDITY_GET_SOLC_BUILD } from "hardhat/builtin-tasks/task-names";
import { type HardhatUserConfig, subtask } from "hardhat/config";

const version = "0.8.27";

// The compiler comes from npm, so that nothing else is downloaded. fhenode needs no setting here.
subtask(TASK_COMPILE_SOLIDITY_GET_SOLC_BUILD, async () => ({
  compilerPath: require.resolve("solc/soljson.js"),
  isSolcJs: true,
  version,
  longVersion: version,
}));

const config: HardhatUserConfig = {
  solidity: { version, settings: { evmVersion: "cancun", optimizer: { enabled: true } } },
};

export default config;
